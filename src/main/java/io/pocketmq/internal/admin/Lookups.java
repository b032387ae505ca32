package io.pocketmq.internal.admin;

import io.pocketmq.admin.MessageState;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.index.KeyIndex;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueHolds;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.SkippedOffsets;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.LogView;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds messages by id, by key and by offset, and says what became of them. */
final class Lookups {
    private final Store store;
    private final State state;
    private final HeldLookup held;
    private final Topics topics;
    private final Consumers consumers;

    Lookups(Store store, Topics topics, Consumers consumers) {
        this.store = store;
        this.state = store.state();
        this.held = new HeldLookup(store);
        this.topics = topics;
        this.consumers = consumers;
    }

    Optional<StoredMessage> byOffset(MessageQueue name, long offset) {
        QueueState queue = topics.require(name);
        Checks.between("offset", offset, 0, Long.MAX_VALUE);
        return offset >= queue.visibleEnd()
                ? Optional.empty()
                : store.reader().read(queue, offset, offset + 1, TagFilter.all(), 1, 1).messages().stream()
                        .findFirst();
    }

    Optional<StoredMessage> byId(MessageId id) {
        store.checkOpen();
        if (ApiAccess.store(Checks.present("message id", id)) != store.id()) {
            return Optional.empty();
        }
        long origin = ApiAccess.position(id);
        return store.maintenance().withLog(log -> inQueue(log, origin)).or(() -> heldByGroup(origin));
    }

    /** Finds the message that entered its queue at a log position, or else the one whose id has that position. */
    Optional<StoredMessage> byPosition(long position) {
        store.checkOpen();
        return store.maintenance()
                .withLog(log -> log.segments().stream()
                        .filter(segment ->
                                segment.start() <= position && position < Math.min(segment.limit(), log.end()))
                        .findAny()
                        .flatMap(segment -> at(log, segment, position, log.end(), false))
                        .or(() -> inQueue(log, position)));
    }

    private Optional<StoredMessage> heldByGroup(long origin) {
        HeldLookup.Held found = null;
        // If the hold that was found ends before it is read, another group may still have one.
        for (long id = -1; found == null && id != 0; ) {
            id = held.search((rows, slot) -> rows.groupId(slot) != 0 && rows.origin(slot) == origin);
            found = id == 0 ? null : held.read(id);
        }
        store.forceIfSync();
        return Optional.ofNullable(found).map(HeldLookup.Held::message);
    }

    private Optional<StoredMessage> inQueue(LogView log, long origin) {
        long end = log.end();
        for (Segment segment : log.segments()) {
            store.checkOpen();
            if (segment.limit() > origin) {
                // A message that was delayed, prepared or relayed is in a later record than the one that its id names.
                Optional<StoredMessage> found =
                        origin < segment.start() ? Optional.empty() : at(log, segment, origin, end, false);
                long[] later = found.isPresent() ? new long[0] : log.find(segment, KeyIndex.hashOfId(origin), end);
                for (int i = 0; i < later.length && found.isEmpty(); i++) {
                    found = at(log, segment, later[i], end, true)
                            .filter(message -> ApiAccess.origin(message) == origin);
                }
                if (found.isPresent() && ApiAccess.origin(found.get()) == origin) {
                    return found;
                }
            }
        }
        return Optional.empty();
    }

    List<StoredMessage> byKey(String topicName, String key, Instant from, Instant to, int max) {
        Topic topic = topics.require(topicName);
        int hash = KeyIndex.hashOfKey(topic.id, Checks.utf8("key", Checks.present("key", key)));
        long first = Checks.epochMillis(Checks.present("start time", from));
        long last = Checks.epochMillis(Checks.present("end time", to));
        Checks.between("number of messages to find", max, 0, Integer.MAX_VALUE);
        return store.maintenance().withLog(log -> {
            boolean inOrder = store.state().timeline().steps().isEmpty();
            long end = log.end();
            List<StoredMessage> found = new ArrayList<>();
            for (Segment segment : log.segments()) {
                store.checkOpen(); // Close waits for the maintenance lock, and each segment may have to be read whole.
                long[] positions = inOrder && segment.lastTime() < first ? new long[0] : log.find(segment, hash, end);
                for (int i = 0; i < positions.length && found.size() < max; i++) {
                    at(log, segment, positions[i], end, true)
                            .filter(message -> message.topic().equals(topicName) && key.equals(message.key()))
                            .filter(message -> message.storedAt().toEpochMilli() >= first
                                    && message.storedAt().toEpochMilli() <= last)
                            .ifPresent(found::add);
                }
                if (found.size() == max || (inOrder && segment.lastTime() > last)) {
                    break;
                }
            }
            return List.copyOf(found);
        });
    }

    /**
     * Returns the message at a log position, if it is one that readers of its queue can see.
     *
     * @param certain whether a record is known to start there, so that finding none is damage
     */
    private Optional<StoredMessage> at(LogView log, Segment segment, long position, long end, boolean certain) {
        store.checkOpen();
        try (SegmentScanner scanner = SegmentScanner.forOneRecord(log.files().disk(), segment, position, end)) {
            if (!scanner.next()) {
                if (certain) {
                    throw scanner.damage();
                }
                return Optional.empty();
            }
            LogRecord record = scanner.record();
            QueueState queue = record.is(RecordKind.MESSAGE)
                    ? store.<@Nullable QueueState>locked(() -> state.queue(record.topicId(), record.queue()))
                    : null;
            return queue == null
                            || record.position() != position
                            || record.offset() < queue.min()
                            || record.offset() >= queue.visibleEnd()
                    ? Optional.empty()
                    : Optional.of(record.copyMessage(store.id(), queue.name));
        }
    }

    Map<String, MessageState> states(StoredMessage message, List<Group> groups) {
        QueueState queue = topics.require(Checks.present("message", message).queue());
        boolean expired = TimeToLive.hasExpired(store, queue.topic, message);
        Map<String, MessageState> states = new TreeMap<>();
        for (Group group : groups) {
            if (GroupReports.consumes(group, queue.topic)) {
                consumers.view(group);
                boolean passes = group.config().filter(message.topic()).matches(message);
                states.put(group.name, stateIn(group, queue, message.offset(), passes, expired));
            }
        }
        return Collections.unmodifiableMap(states);
    }

    /** A group's holds, and the state that a message has if it is not among them, both from the same moment. */
    private record Standing(@Nullable QueueHolds holds, MessageState unlessHeld) {}

    private MessageState stateIn(Group group, QueueState queue, long offset, boolean passes, boolean expired) {
        Standing standing = store.readDurably(() -> {
            Progress progress = group.progress(queue);
            return progress == null
                    ? new Standing(null, passes ? MessageState.WAITING : MessageState.FILTERED)
                    : new Standing(state.held.holdsOf(progress), stateUnlessHeld(progress, offset, passes, expired));
        });
        QueueHolds holds = standing.holds();
        HeldState heldAs = holds == null ? null : holds.stateAt(offset);
        if (heldAs == null) {
            return standing.unlessHeld();
        } else if (expired && heldAs != HeldState.DEAD) {
            return MessageState.EXPIRED;
        }
        return switch (heldAs) {
            case DEAD -> MessageState.DEAD;
            case PARKED -> MessageState.PARKED;
            default -> MessageState.RETRYING;
        };
    }

    private MessageState stateUnlessHeld(Progress progress, long offset, boolean passes, boolean expired) {
        Progress.Stall stall = progress.stall();
        if (!passes) {
            return MessageState.FILTERED;
        } else if (progress.isFinished(offset) && SkippedOffsets.contains(state, progress, offset)) {
            return MessageState.SKIPPED;
        } else if (progress.isFinished(offset)) {
            return progress.wasPassedOver(offset, expired) ? MessageState.EXPIRED : MessageState.CONSUMED;
        } else if (expired) {
            return MessageState.EXPIRED;
        }
        return stall != null && offset < stall.until() ? MessageState.RETRYING : MessageState.WAITING;
    }
}
