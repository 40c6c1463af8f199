"""The small program that is linked round a kernel. It knows no kernel: it follows a job that Python writes."""
