package io.pocketmq.spring;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a key's messages in the order of their database commits. A transaction releases its row locks before it publishes, so the
 * next one could otherwise overtake it. Thread-safe.
 */
final class CommitOrder {
    /** A wait ends after this long, since the earlier commit may itself be waiting for a lock that the waiter's thread holds. */
    private static final long LONGEST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(5);

    record TopicKey(String topic, String key) {}

    @GuardedBy("this")
    private final Set<Ticket> committing = new HashSet<>();

    /** Notes that the current thread's transaction is about to commit. */
    synchronized Ticket enter(Set<TopicKey> keys) {
        List<CountDownLatch> earlier = committing.stream()
                .filter(other ->
                        !other.thread.equals(Thread.currentThread()) && !Collections.disjoint(other.keys, keys))
                .map(other -> other.left)
                .toList();
        Ticket ticket = new Ticket(keys, earlier);
        committing.add(ticket);
        return ticket;
    }

    private synchronized void remove(Ticket ticket) {
        committing.remove(ticket);
    }

    /** One transaction's place in the order. */
    final class Ticket {
        private final Thread thread = Thread.currentThread();
        private final CountDownLatch left = new CountDownLatch(1);
        private final Set<TopicKey> keys;
        private final List<CountDownLatch> earlier;

        private Ticket(Set<TopicKey> keys, List<CountDownLatch> earlier) {
            this.keys = keys;
            this.earlier = earlier;
        }

        /** Waits for the transactions with one of its keys that began to commit before it. */
        void awaitTurn() {
            long deadline = System.nanoTime() + LONGEST_WAIT_NANOS;
            try {
                for (CountDownLatch other : earlier) {
                    if (!other.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                        return;
                    }
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }

        void leave() {
            remove(this);
            left.countDown();
        }
    }
}
