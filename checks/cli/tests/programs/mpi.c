/* With no argument: sends of all sizes, wildcards, probes, matched probes, cancels and collectives.
 * Rank 0 prints a sum of all that has been received. The other cases are named in `main`. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
enum { MOST = 4 << 20, THREADS = 4 };

static int rank, ranks, next, previous;

static unsigned long sum_of(const unsigned char *bytes, int length) {
    unsigned long sum = length;
    for (int i = 0; i < length; i++) sum += bytes[i] * (i % 251 + 1);
    return sum;
}

static unsigned long sizes(unsigned char *out, unsigned char *in) {
    unsigned long sum = 0;
    for (int length = 0; length <= MOST; length = length ? length * 4 : 1) {
        for (int i = 0; i < length; i++) out[i] = rank + length + i * 7;
        MPI_Sendrecv(out, length, MPI_BYTE, next, 1, in, MOST, MPI_BYTE, previous, 1, WORLD, MPI_STATUS_IGNORE);
        sum += sum_of(in, length);
        MPI_Request request;
        MPI_Issend(out, length, MPI_BYTE, previous, 2, WORLD, &request);
        MPI_Recv(in, length, MPI_BYTE, next, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        sum += sum_of(in, length);
    }
    MPI_Datatype strided;
    MPI_Type_vector(4, 8192, 16384, MPI_BYTE, &strided);
    MPI_Type_commit(&strided);
    MPI_Sendrecv(out, 1, strided, next, 3, in, 1, strided, previous, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);
    return sum + sum_of(in, 65536);
}

static unsigned long wildcards(int tag) {
    enum { EACH = 10 };
    int count = EACH * (ranks - 1), *values = calloc(count, sizeof *values);
    MPI_Request *requests = calloc(count, sizeof *requests);
    for (int i = 0; i < count / 2; i++) MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[i]);
    MPI_Request *sends = calloc(count, sizeof *sends);
    int *sent = calloc(count, sizeof *sent);
    for (int i = 0; i < count; i++) {
        sent[i] = rank * 1000 + i;
        MPI_Isend(&sent[i], 1, MPI_INT, (rank + 1 + i % (ranks - 1)) % ranks, tag, WORLD, &sends[i]);
    }
    for (int i = count / 2; i < count; i++) MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[i]);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    unsigned long sum = 0;
    for (int i = 0; i < count; i++) sum += values[i];
    free(values), free(requests), free(sends), free(sent);
    return sum;
}

static unsigned long probes(unsigned char *out, unsigned char *in) {
    unsigned long sum = 0;
    for (int turn = 0; turn < 6; turn++) {
        int length = turn % 2 ? 100000 : 10, found = 0;
        MPI_Request request;
        MPI_Status status;
        MPI_Message message;
        MPI_Isend(out, length, MPI_BYTE, next, 10 + turn, WORLD, &request);
        if (turn < 2) MPI_Probe(previous, 10 + turn, WORLD, &status);
        while (turn / 2 == 1 && !found) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &status);
        if (turn >= 4) MPI_Mprobe(MPI_ANY_SOURCE, 10 + turn, WORLD, &message, &status);
        MPI_Get_count(&status, MPI_BYTE, &length);
        if (turn >= 4) MPI_Mrecv(in, length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        else MPI_Recv(in, length, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        sum += sum_of(in, length);
    }
    return sum;
}

static unsigned long cancels(void) {
    int value, cancelled = 0;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static void *work(void *tag_and_sum) {
    *(unsigned long *)tag_and_sum = wildcards(*(unsigned long *)tag_and_sum);
    return NULL;
}

static unsigned long threads(void) {
    pthread_t all[THREADS];
    unsigned long sums[THREADS], sum = 0;
    for (int i = 0; i < THREADS; i++) sums[i] = 20 + i / 2, pthread_create(&all[i], NULL, work, &sums[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL), sum += sums[i];
    return sum;
}

/* Three messages, of the length that faulty-provider.c looks for. */
static void exchange(void) {
    char text[44] = {0};
    for (int i = 0; i < 3; i++) {
        sprintf(text, "message %d", rank ? i : -1);
        if (rank == 1) MPI_Send(text, sizeof text, MPI_CHAR, 0, i < 2 ? 2 : 3, WORLD);
        if (rank == 0) MPI_Recv(text, sizeof text, MPI_CHAR, 1, i ? 2 : 3, WORLD, MPI_STATUS_IGNORE); /* RECEIVE */
        if (rank == 0) puts(text);
    }
}

int main(int count, char **arguments) {
    const char *name = count > 1 ? arguments[1] : "";
    int level, is_threaded = !strcmp(name, "threads");
    MPI_Init_thread(NULL, NULL, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    unsigned char *out = calloc(2, MOST), *in = out + MOST;
    unsigned long sum = 0, total = 0;

    if (!strcmp(name, "exchange")) {
        MPI_Barrier(WORLD);
        exchange();
    } else if (!strcmp(name, "mistagged")) {
        if (rank == 1) MPI_Send(out, 4, MPI_BYTE, 0, 5, WORLD);
        if (rank == 0) MPI_Recv(in, 4, MPI_BYTE, 1, 4, WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Probe(0, 6, WORLD, MPI_STATUS_IGNORE);
    } else if (is_threaded) {
        sum = level == MPI_THREAD_MULTIPLE ? threads() : 0;
    } else {
        sum = sizes(out, in);
        MPI_Barrier(WORLD);
        sum += wildcards(5);
        MPI_Barrier(WORLD);
        sum += probes(out, in) + cancels();
        MPI_Alltoall(out, 1000, MPI_BYTE, in, 1000, MPI_BYTE, WORLD);
        sum += sum_of(in, 1000 * ranks);
    }
    MPI_Allreduce(&sum, &total, 1, MPI_UNSIGNED_LONG, MPI_SUM, WORLD);
    if (rank == 0) printf("%d ranks, sum %lu\n", ranks, total);
    return MPI_Finalize();
}
