-- Gives this worker's jobs back, with no blame on them.
remove(worker, false)
