"""Reading scans, their frames, their labels and Scan2CAD's annotations."""
