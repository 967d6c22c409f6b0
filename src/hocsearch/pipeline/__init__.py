"""The workflow: its configuration, the jobs that its rules run, and its launcher."""
