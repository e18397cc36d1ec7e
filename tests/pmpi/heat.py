"""heat.py CELLS STEPS: heat on a ring, in an unchanged mpi4py. Prints its results and the seconds of its steps."""

import math
import sys
from array import array

from mpi4py import MPI


def total(comm, value, op=MPI.SUM):
    number = array("d", [value])
    comm.Allreduce(MPI.IN_PLACE, number, op)
    return number[0]


def main():
    world = MPI.COMM_WORLD
    ring = world.Create_cart([world.size], periods=[True])
    left, right = ring.Shift(0, 1)
    cells, steps = ring.bcast([int(word) for word in sys.argv[1:]] if ring.rank == 0 else None)
    counts = ring.allgather(cells // ring.size + (ring.rank < cells % ring.size))

    start = array("d", (1 + math.sin(cell**2) for cell in range(cells))) if ring.rank == 0 else None
    heat = array("d", [0]) * counts[ring.rank]
    ring.Scatterv([start, counts] if ring.rank == 0 else None, heat)

    began = MPI.Wtime()
    before, after = array("d", [0]), array("d", [0])
    for _ in range(steps):
        ring.Sendrecv(heat[-1:], right, recvbuf=before, source=left)
        ring.Sendrecv(heat[:1], left, recvbuf=after, source=right)
        row = before + heat + after
        heat = array("d", ((a + 2 * b + c) / 4 for a, b, c in zip(row, row[1:], row[2:])))
        spread = total(ring, max(heat), MPI.MAX) - total(ring, min(heat), MPI.MIN)
    seconds = MPI.Wtime() - began

    whole = array("d", [0]) * cells
    ring.Allgatherv(heat, [whole, counts])
    shares = array("d", range(1, ring.size + 1))
    ring.Reduce_scatter_block(MPI.IN_PLACE, shares)
    shares = ring.gather(shares[0])
    energy = total(world.Dup(), sum(heat))
    if ring.rank == 0:
        print("energy", energy, "\nspread", spread, "\nlast", whole[-1], "\nshares", *shares, "\nseconds", seconds)


main()
