"""What `versa errors` prints."""
