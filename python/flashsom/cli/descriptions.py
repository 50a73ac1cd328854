"""What `flashsom COMMAND --help` says of each command, between its summary and its options."""

DESCRIPTIONS = {
    "train": """\
It prints the rows and columns that it read, the columns that it set aside and
why, the missing cells, the clusters' sizes, and the quantization and
topographic errors of up to 10,000 rows. It also points out what would spoil
the map, with the flag to type:

  - a column whose skewness is above 2, if a logarithm would halve that
  - a constant column
  - a column of at most 12 values, all whole, which may be years or codes
  - FCS channels that look untransformed, as most have values above 20
  - one cluster with more than 90% of the rows

Each parameter of flashsom.SOM is a flag. The defaults are the same, but
--scale is std, since a table's columns mix units.""",
    "describe": """\
It prints a line for each cluster, with its rows and share of DATA, each
column's median in the file's units, and each category's commonest value. With
--by, the share is of the group's rows, and lines without rows are written but
not printed. If MAP stores no clusters, their count is chosen.""",
    "relabel": """\
Clusters with the same name merge, and one that is given none keeps its own.
A file of two columns needs no header. A wider one, such as the output of
describe with a column added, needs the titles 'cluster' and 'name'. Commas,
semicolons or tabs separate the cells.""",
    "map": """\
A classifier or regressor that was saved from Python gives its prediction. The
command prints each cluster's size beside its share in training, and how many
rows lie farther from the map than 99% of the training rows did, if MAP keeps
that distance. It counts the rows with a category that training did not have,
which is taken as missing. It warns when:

  - a column may be in another unit: its median in the first rows is over three
    times the map's largest value, or under a third of its smallest
  - the first rows have no value in a column
  - more than a tenth of the rows lie beyond 1.5 times that distance

A .bm output is ESOM's list of key, row and column. The keys are those of an
.lrn file, or else count from 1. A row with nothing observed has no line.""",
    "plot": """\
Each kind is the function of that name in flashsom.plot. Clusters are drawn as
borders. If MAP stores none, the kinds clusters and profiles choose their count.

  the map alone       umatrix, components, codes, images, history
  DATA is optional    clusters, mesh, fields
  DATA is needed      hits, embedding, tree, trajectory, profiles, transitions
  DATA and --label    pies, and labels unless MAP was saved with labels

hits, embedding, tree and mesh also take --label.""",
    "report": """\
The page holds rows of DATA, so share it as you would the data. If MAP stores
no clusters, the page shows the labels that it was saved with if every unit has
one, and otherwise chooses a count.""",
    "info": """\
Without MAP, it shows the version, the vector instructions, the threads and the
GPUs. With MAP, it shows the grid, features, clusters and reading options.""",
}
