"""From bytes to text: disk, S3, compression, the parts of a log, and following one."""
