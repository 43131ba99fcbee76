from hdstore.cli import main

main()
