"""How this machine reaches others: through its proxies, trusting its certificate authorities."""
