"""Run a job, and watch whether it computes on the GPU."""
