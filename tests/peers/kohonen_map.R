# Writes the winner that kohonen::map gives each row, counted from 0.
# Arguments: codebook.csv rows.csv distance output.csv
suppressMessages(library(kohonen))
arguments <- commandArgs(trailingOnly = TRUE)
codes <- as.matrix(read.csv(arguments[1], header = FALSE))
rows <- as.matrix(read.csv(arguments[2], header = FALSE, na.strings = "nan"))

# The package has no constructor from a codebook, so a token map is trained and its codes replaced.
fitted <- som(codes, somgrid(nrow(codes), 1), rlen = 1, dist.fcts = arguments[3])
fitted$codes[[1]] <- codes
winners <- map(fitted, rows, maxNA.fraction = 0.999)$unit.classif
write(winners - 1, arguments[4], ncolumns = 1)
