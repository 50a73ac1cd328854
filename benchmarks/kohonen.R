# Online training by R's kohonen: Rscript kohonen.R FILE N D ROWS COLS PASSES
# FILE holds the rows and then the start, as column-major doubles, and receives the trained map.
# Prints the seconds spent in the native training loop alone.
args <- commandArgs(trailingOnly = TRUE)
size <- as.list(setNames(as.integer(args[-1]), c("n", "d", "rows", "cols", "passes")))
file <- file(args[1], "rb")
X <- matrix(readBin(file, "double", size$n * size$d), size$n)
start <- matrix(readBin(file, "double", size$rows * size$cols * size$d), ncol = size$d)
close(file)

native <- kohonen:::RcppSupersom
assignInNamespace("RcppSupersom", function(...) {
  list(...)
  began <- Sys.time()
  on.exit(cat(as.numeric(Sys.time() - began, units = "secs")))
  native(...)
}, "kohonen")
grid <- kohonen::somgrid(size$cols, size$rows)
map <- kohonen::som(X, grid, rlen = size$passes, init = start, keep.data = FALSE)
writeBin(as.vector(map$codes[[1]]), args[1])
