# Reads the CSV of peers.sh or of cohort-bench, and keeps the rows whose cache-line exchange took between `least` and
# `most` nanoseconds. For the scripts that follow it on awk's command line.
BEGIN { FS = "," }
FNR == 1 { for (i = 1; i <= NF; ++i) column[$i] = i; names_peers = $1 == "peer"; next }
$column["ratio"] != "" && $column["exchange_ns"] + 0 >= least && $column["exchange_ns"] + 0 < most {
  peer = names_peers ? $1 : "MPI"
  cell = $column["collective"] " " ($column["bytes"] + 0)
  if (!(peer in is_peer)) { is_peer[peer]; peers[++peer_count] = peer }
  if (!(cell in is_cell)) { is_cell[cell]; cells[++cell_count] = cell }
  # Kept in ascending order.
  for (i = ++samples[peer, cell]; i > 1 && ratios[peer, cell, i - 1] > $column["ratio"] + 0; --i)
    ratios[peer, cell, i] = ratios[peer, cell, i - 1]
  ratios[peer, cell, i] = $column["ratio"] + 0
}

# The median, or 0 if there is no such row.
function ratio(peer, cell,   n) {
  n = samples[peer, cell]
  return n == 0 ? 0 : (ratios[peer, cell, int((n + 1) / 2)] + ratios[peer, cell, int(n / 2) + 1]) / 2
}
