-- Keeps this worker's jobs its own.
renew(args.was_outage)
