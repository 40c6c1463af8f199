"""HTML for workloads, studies and variants."""
