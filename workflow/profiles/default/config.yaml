keep-going: true # One bad scene does not stop the others.
rerun-incomplete: true
scheduler: greedy # The default starts a solver for each batch of jobs.
