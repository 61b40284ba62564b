from deixis._cli import main

main()
