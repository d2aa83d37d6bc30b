#!/usr/bin/env python
from pamqa.cli import main

if __name__ == "__main__":
    main()
