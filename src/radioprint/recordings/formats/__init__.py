"""One module a file format; `recordings.registry` says which files each one takes."""
