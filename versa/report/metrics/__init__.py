"""What `versa metrics` prints."""
