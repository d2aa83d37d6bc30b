from pamqa.cli import main

main()
