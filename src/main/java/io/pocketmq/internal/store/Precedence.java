package io.pocketmq.internal.store;

import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.space.WriteKind;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Keeps a stream of small sends from starving a large write, by using up room as fast as it is freed. While a large
 * write waits at a topic's quota, or a producer's large write waits at the byte budget, sends of under half its size
 * that need the same room are refused too. Thread-safe.
 */
final class Precedence {
    /** A write smaller than this gets no precedence: it is likely to fit as soon as any room is freed. */
    private static final int LARGE_BYTES = 4096;

    private final List<RoomRequest> large = new CopyOnWriteArrayList<>();

    /** False until the first large write waits, so that sends normally need not look at the list. */
    private volatile boolean used;

    void add(RoomRequest request) {
        NoRoom refused = request.refused();
        if (refused.batchBytes() >= LARGE_BYTES
                && (refused.cap() != null || (refused.kind() == WriteKind.SEND && refused.isOverBudget()))) {
            large.removeIf(other -> !other.goesFirst());
            large.add(request);
            used = true;
        }
    }

    boolean isEmpty() {
        return !used || large.isEmpty();
    }

    /** Refuses a producer's batch that has to go behind another. The caller holds the append lock. */
    void check(Batch batch) {
        large.removeIf(request -> !request.goesFirst());
        for (RoomRequest request : large) {
            if (batch.length() < request.refused().batchBytes() / 2 && competes(batch, request.refused())) {
                throw new NoRoom(new Behind(request));
            }
        }
    }

    private static boolean competes(Batch batch, NoRoom refused) {
        boolean[] found = {refused.cap() == null};
        batch.forEach(record -> found[0] |=
                record.hasPayload() && refused.targets().stream().anyMatch(topic -> topic.id == record.topicId()));
        return found[0];
    }

    private record Behind(RoomRequest first) implements Cap {
        @Override
        public boolean provide() {
            return !first.goesFirst();
        }

        @Override
        public boolean mayEndUnnoticed() {
            return true;
        }

        @Override
        public String explain() {
            NoRoom refused = first.refused();
            return (refused.cap() == null
                            ? "The store is at its byte budget"
                            : "Topic " + refused.targets().get(0).name + " is at its quota")
                    + ", and the room that consumers free is kept for a waiting write of " + refused.batchBytes()
                    + " bytes.";
        }
    }
}
