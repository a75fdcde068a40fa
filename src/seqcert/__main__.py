from seqcert.cli import main

main()
