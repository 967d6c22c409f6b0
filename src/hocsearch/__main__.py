from hocsearch.cli import main

main()
