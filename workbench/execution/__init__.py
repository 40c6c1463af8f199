"""Runs machine code, under QEMU or on a device, and checks what it computes."""
