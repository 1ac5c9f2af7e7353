"""What `versa models` prints."""
