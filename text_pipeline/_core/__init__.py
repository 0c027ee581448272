"""What every text model shares: runs, their folders, training and pretrained networks."""
