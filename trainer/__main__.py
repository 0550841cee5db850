"""`python -m trainer` is `relnet`, for a checkout that is not installed."""

from trainer.cli import main

if __name__ == "__main__":
    main()
