from ._combine import combine_sweeps as combine_sweeps
