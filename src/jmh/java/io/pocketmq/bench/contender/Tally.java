package io.pocketmq.bench.contender;

import java.util.function.LongConsumer;

/** Counts messages and adds up their digests. Not thread-safe. */
public final class Tally implements LongConsumer {
    private long count;
    private long sum;

    @Override
    public void accept(long digest) {
        count++;
        sum += digest;
    }

    /** Adds messages that were counted elsewhere. */
    public Tally add(long messages, long digests) {
        count += messages;
        sum += digests;
        return this;
    }

    /** Adds another tally, a number of times. */
    public Tally add(Tally other, int times) {
        return add(other.count * times, other.sum * times);
    }

    /** Fails the benchmark unless this is what was sent. */
    public void mustEqual(Tally sent) {
        if (count != sent.count) {
            throw new IllegalStateException(sent.count + " messages were sent, but " + count + " arrived");
        }
        if (sum != sent.sum) {
            throw new IllegalStateException(count + " messages arrived, but not with the bodies that were sent");
        }
    }
}
