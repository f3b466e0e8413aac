#include "devmem/managed/sequence.h"

#include <string.h>

enum { TRUSTED_STREAK = 4, MOST_CANDIDATES = 256, LONGEST_COMPARISON = 1024 };

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static const struct launch_record *step_of(const struct sequence *sequence, uint64_t launch)
{
    return &sequence->steps[launch % SEQUENCE_STEPS];
}

static bool is_remembered(const struct sequence *sequence, uint64_t launch)
{
    return launch > 0 && sequence->now - launch < SEQUENCE_STEPS - 1;
}

/* How many launches, counting back from now, equal the ones a period before them. */
static uint64_t agreement(const struct sequence *sequence, uint64_t period)
{
    uint64_t length = 0;
    while (length < LONGEST_COMPARISON && is_remembered(sequence, sequence->now - period - length) &&
           step_of(sequence, sequence->now - length)->signature ==
               step_of(sequence, sequence->now - period - length)->signature)
        length++;
    return length;
}

/* Of the earlier places where the last few launches occurred, takes the one whose past is most like the
 * present: that tells an outer loop from the inner loops in it. */
static void choose_period(struct sequence *sequence)
{
    sequence->period = sequence->streak = 0;
    uint64_t candidate = step_of(sequence, sequence->now)->same_as;
    for (int tried = 0; tried < MOST_CANDIDATES && is_remembered(sequence, candidate); tried++) {
        uint64_t length = agreement(sequence, sequence->now - candidate);
        if (length > sequence->streak) {
            sequence->streak = length;
            sequence->period = sequence->now - candidate;
        }
        if (length == LONGEST_COMPARISON)
            break;
        candidate = step_of(sequence, candidate)->same_as;
    }
}

/* A launch's spans never wrap round the ring. */
static uint64_t store_spans(struct sequence *sequence, const struct span *spans, size_t count)
{
    size_t room = SEQUENCE_SPANS - sequence->spans_stored % SEQUENCE_SPANS;
    uint64_t first = sequence->spans_stored + (count > room ? room : 0);
    if (count > 0)
        memcpy(&sequence->spans[first % SEQUENCE_SPANS], spans, count * sizeof *spans);
    sequence->spans_stored = first + count;
    return first;
}

void sequence_append(struct sequence *sequence, uintptr_t kernel, const struct span *spans, size_t count)
{
    uint64_t signature = mix(0, kernel);
    for (size_t i = 0; i < count; i++)
        signature = mix(mix(signature, spans[i].start), spans[i].end);

    uint64_t now = ++sequence->now;
    bool foreseen = sequence->period && step_of(sequence, now - sequence->period)->signature == signature;
    if (sequence_is_predicting(sequence)) {
        sequence->predictions++;
        sequence->hits += foreseen;
    }

    uint64_t ending = signature;
    for (uint64_t back = 1; back < TRUSTED_STREAK; back++)
        ending = mix(mix(ending, back), step_of(sequence, now - back)->signature);
    uint64_t *latest = &sequence->latest_with[ending % SEQUENCE_STEPS];
    sequence->steps[now % SEQUENCE_STEPS] =
        (struct launch_record){signature, *latest, store_spans(sequence, spans, count), count};
    *latest = now;

    if (foreseen)
        sequence->streak++;
    else
        choose_period(sequence);
}

bool sequence_is_predicting(const struct sequence *sequence)
{
    return sequence->streak >= TRUSTED_STREAK;
}

size_t sequence_foresee(const struct sequence *sequence, uint64_t distance, const struct span **spans)
{
    const struct launch_record *step =
        step_of(sequence, sequence->now + distance - (distance ? sequence->period : 0));
    *spans = &sequence->spans[step->first_span % SEQUENCE_SPANS];
    return sequence->spans_stored - step->first_span <= SEQUENCE_SPANS ? step->span_count : 0;
}
