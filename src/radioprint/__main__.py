from radioprint.cli import main

main()
