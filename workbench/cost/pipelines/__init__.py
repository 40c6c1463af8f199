"""Models of a core with ideal memory. Each times a stream of executed steps."""
