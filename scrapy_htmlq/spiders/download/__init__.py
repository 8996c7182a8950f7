"""What happens around each download: pacing, retries, credentials and guards."""
