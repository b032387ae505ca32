package io.pocketmq.simulation;

import io.pocketmq.message.Message;
import java.util.ArrayList;
import java.util.List;

/** Messages that are stored all or none: a send, a transaction, or the output of one handler call. */
final class SentBatch {
    final List<Sent> members = new ArrayList<>();
    /** Cleared for good when the batch is refused, or is found missing after a stop. */
    final Fact stored;
    /** For a transaction, its one possible decision. */
    final Fact decided;

    String transactionId;
    boolean commits;
    /** When delays and ages begin to count, at the earliest. */
    WallClock.Reading released;
    /** A time by which it had been stored and released, if it ever was. Null until that is known. */
    WallClock.Reading settled;

    /** For a handler's output, what to do when its first message is seen in a queue. */
    Runnable onPublished;

    SentBatch(Fact.Clock clock, WallClock.Reading now) {
        stored = new Fact(clock);
        decided = new Fact(clock);
        released = now;
    }

    boolean isTransaction() {
        return transactionId != null;
    }

    /** Returns whether its messages are allowed to be scheduled or in a queue. */
    boolean mayBeReleased() {
        return stored.isPossible() && (!isTransaction() || (commits && decided.isPossible()));
    }

    List<Message> messages() {
        return members.stream().map(sent -> sent.message).toList();
    }

    @Override
    public String toString() {
        return (isTransaction() ? transactionId + (commits ? "(commit)" : "(rollback)") : "") + members;
    }
}
