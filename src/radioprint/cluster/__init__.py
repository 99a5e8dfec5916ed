"""Work spread over a Ray cluster whose nodes share no disk. Needs the ``ray`` extra."""
