"""All of atende's behaviour, with no knowledge of the transport."""
