package io.pocketmq.internal.check;

import io.pocketmq.admin.SalvageReport;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.disk.CopyTarget;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Gaps;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SentIds;
import io.pocketmq.internal.state.SkippedOffsets;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.state.Transactions;
import io.pocketmq.internal.store.Checkpoints;
import io.pocketmq.internal.store.Settings;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.internal.store.StoreLifecycle;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes what can be read of a damaged store into a new one. It first works out the last state from the newest valid
 * checkpoint and the intact records after it, and then writes that state and the intact messages through the ordinary
 * append path. The new store has the same id and starts beyond every old position, so message ids carry over.
 */
public final class Salvage {
    private static final int MAX_PROBLEMS = 1000;
    private static final int IDS_IN_A_BATCH = 1024;

    private record Report(long messages, long held, List<String> problems) implements SalvageReport {}

    private final Problems problems = new Problems(MAX_PROBLEMS);
    private final DamagedLog log;
    private final State old;
    private final VirtualRunner clock = new VirtualRunner(Instant.EPOCH);

    /** The old offsets that were saved. A message's new offset is its rank among them. */
    private final Map<QueueState, Ranges> saved = new HashMap<>();

    /** How many of each topic's resizes have been written again. */
    private final Map<Topic, Integer> resizes = new HashMap<>();

    /** The undecided transactions that are still to be written, oldest first. */
    private final Deque<Transactions.Entry> transactions;

    /** The ids of the held messages that could not be read. */
    private final Set<Long> lostHolds = new HashSet<>();

    private long preparedSeen;

    private Salvage(Disk source) {
        log = new DamagedLog(source, problems::add);
        Checkpoints.Loaded checkpoint = newestCheckpoint();
        old = checkpoint.state();
        Gaps gaps = new Gaps(old);
        log.survey(checkpoint.cut(), gaps::learn);
        log.scan(checkpoint.position(), gaps::apply);
        log.checkStart(old.logStart());
        if (log.lostUpTo() > checkpoint.position()) {
            problems.add(
                    "No checkpoint covers all that could not be read, so changes to offsets, held messages and settings"
                            + " may be lost with it.");
        }
        gaps.report(problems::add);
        transactions = new ArrayDeque<>(old.transactions.pending());
    }

    public static SalvageReport run(Path from, Path to) {
        try (Disk source = MappedDisk.openForReading(Checks.present("directory to salvage", from))) {
            Salvage salvage = new Salvage(source);
            return CopyTarget.fill(source, Checks.present("directory to write", to), salvage::writeTo);
        }
    }

    /** Returns what a salvage would report, and writes nothing. */
    public static SalvageReport preview(Path from, Path to) {
        try (Disk source = MappedDisk.openForReading(from)) {
            CopyTarget.check(source, to);
            return new Salvage(source).count();
        }
    }

    private SalvageReport count() {
        log.scan(0, this::save);
        long[] heldFound = {0};
        for (Transactions.Entry entry : transactions) {
            preparedOf(entry).forEach(id -> copyHeld(id, record -> heldFound[0]++));
        }
        old.topics().forEach(this::reportLostMessages);
        copyOtherHeld(record -> heldFound[0]++);
        old.namespaces().forEach(this::validValues);
        long messages = saved.values().stream()
                .mapToLong(offsets -> offsets.countBelow(Long.MAX_VALUE))
                .sum();
        return new Report(messages, heldFound[0], problems.toList());
    }

    /** Salvages onto an empty disk. It closes neither. */
    public static SalvageReport run(Disk from, Disk to) {
        return new Salvage(from).writeTo(to);
    }

    private Checkpoints.Loaded newestCheckpoint() {
        List<Long> numbers = StoreFiles.numbers(log.files.disk(), Checkpoints.FOLDER, Checkpoints.SUFFIX);
        for (int i = numbers.size() - 1; i >= 0; i--) {
            try {
                long number = numbers.get(i);
                return DamagedLog.checked(
                        log.files.disk(), Checkpoints.name(number), () -> Checkpoints.read(log.files, number));
            } catch (CorruptStoreException e) {
                problems.add(e.file() + " is damaged at position " + e.position() + ", and was not used.");
            }
        }
        return Checkpoints.read(log.files, -1);
    }

    private SalvageReport writeTo(Disk target) {
        StagedDisk staged = new StagedDisk(target);
        ForcedMark.create(staged, log.files.storeId(), 1, 0);
        // An unused segment makes the new log start beyond it, as it would after a crash.
        MeteredDisk disk = new MeteredDisk(staged, List.of());
        disk.createFolder(Segment.FOLDER);
        Segment.create(
                new StoreFiles(log.files.storeId(), disk, new Space(disk), new MappingPool(disk)),
                log.limit(),
                MeteredDisk.BLOCK_BYTES);
        Store store =
                StoreLifecycle.open(staged, StoreConfig.DEFAULTS.withSegmentBytes(log.segmentBytes()), clock, false);
        try {
            copyAll(store);
            StoreLifecycle.close(store);
        } finally {
            StoreLifecycle.abandon(store);
        }
        staged.finish();
        return new Report(store.state().appended(), store.state().held.count(), problems.toList());
    }

    private void copyAll(Store store) {
        for (Topic topic : old.topics()) {
            store.update(
                    WriteKind.SYSTEM,
                    batch -> Records.topic(
                            batch, topic.id, topic.name, topic.queueCount(), topic.writeQueues(), topic.permission()));
            if (topic.wasResized()) {
                // With no message before it, this leaves no barrier.
                copyResize(store, topic);
            }
        }
        log.scan(0, record -> copyMessage(store, record));
        copyTransactions(store, Long.MAX_VALUE);
        clock.setWallClock(Instant.ofEpochMilli(old.lastTime()));
        old.topics().forEach(topic -> finishTopic(store, topic));
        old.groups().forEach(group -> store.update(WriteKind.SYSTEM, batch -> copyGroup(batch, store.state(), group)));
        copyOtherHeld(record -> store.update(WriteKind.SYSTEM, batch -> stageHeld(batch, record)));
        copySentIds(store);
        // Last, and in one batch, since the operator's settings take effect at once.
        store.update(WriteKind.SYSTEM, batch -> {
            old.topicsWithRetention()
                    .forEach(topic -> Records.retention(
                            batch,
                            topic.id,
                            Objects.requireNonNull(topic.retention()).retention()));
            old.namespaces()
                    .forEach(namespace -> validValues(namespace)
                            .forEach((key, value) -> Records.value(batch, namespace, key, value)));
        });
    }

    /** The ids' windows begin again. That of a lost message is left out, so that it can be sent once more. */
    private void copySentIds(Store store) {
        for (int from = 0; from < old.sentIds.size(); from += IDS_IN_A_BATCH) {
            IntStream indexes = IntStream.range(from, Math.min(old.sentIds.size(), from + IDS_IN_A_BATCH));
            List<SentIds.Entry> entries = indexes.mapToObj(old.sentIds::entryAt).toList();
            store.update(WriteKind.SYSTEM, batch -> entries.forEach(entry -> copySentId(batch, entry)));
        }
    }

    private void copySentId(Batch batch, SentIds.Entry entry) {
        QueueState queue = old.queue(entry.topicId(), Math.max(0, entry.queue()));
        if (queue == null || lostHolds.contains(entry.origin())) {
            return;
        }
        long offset = entry.offset();
        if (entry.queue() < 0 || offset < queue.min() || saved(queue).skip(offset) > offset) {
            Records.sent(
                    batch,
                    new SentIds.Entry(
                            entry.topicId(),
                            entry.id(),
                            entry.origin(),
                            entry.queue(),
                            saved(queue).countBelow(offset)));
        }
    }

    private Map<String, String> validValues(String namespace) {
        // Suspects and skipped messages are named by their offsets, which change.
        Map<String, String> values = namespace.equals(Records.SUSPECTS) || namespace.equals(SkippedOffsets.NAMESPACE)
                ? Map.of()
                : old.values(namespace);
        try {
            Settings.check(namespace, values);
            return values;
        } catch (IllegalArgumentException e) {
            problems.add("Stored settings were left out, because one is not valid (" + e.getMessage() + ").");
            return Map.of();
        }
    }

    private Ranges saved(QueueState queue) {
        return saved.computeIfAbsent(queue, key -> new Ranges());
    }

    private static QueueState counterpart(State state, QueueState queue) {
        return Objects.requireNonNull(state.queue(queue.topic.id, queue.id));
    }

    /** Notes a record as saved if it is a message that belongs in the new store, and returns its queue if so. */
    private @Nullable QueueState save(LogRecord record) {
        QueueState queue = record.is(RecordKind.MESSAGE) ? old.queue(record.topicId(), record.queue()) : null;
        if (queue == null
                || record.offset() < queue.min()
                || record.offset() >= queue.end()
                || saved(queue).next(record.offset()) != Long.MAX_VALUE) {
            return null;
        }
        saved(queue).add(record.offset(), record.offset() + 1);
        return queue;
    }

    private void copyMessage(Store store, LogRecord record) {
        QueueState queue = save(record);
        if (queue == null) {
            return;
        }
        copyTransactions(store, record.time());
        clock.setWallClock(Instant.ofEpochMilli(record.time()));
        copyResizes(store, queue.topic, ends -> queue.id >= ends.length || record.offset() >= ends[queue.id]);
        store.update(
                WriteKind.SYSTEM,
                batch -> store.stage(
                        counterpart(store.state(), queue), record.hops(), record.origin(), record.payload()));
    }

    /** Writes again the resizes that have been reached, as a change of the count and back, so that keys stay in order. */
    private void copyResizes(Store store, Topic topic, Predicate<long[]> reached) {
        for (int done = resizes.getOrDefault(topic, 0);
                done < topic.barriers().size() && reached.test(topic.barriers().get(done));
                done++) {
            copyResize(store, topic);
            resizes.put(topic, done + 1);
        }
    }

    private static void copyResize(Store store, Topic topic) {
        int other = topic.writeQueues() == 1 ? topic.queueCount() : 1;
        store.update(WriteKind.SYSTEM, batch -> {
            Records.topic(batch, topic.id, topic.name, topic.queueCount(), other, topic.permission());
            Records.topic(batch, topic.id, topic.name, topic.queueCount(), topic.writeQueues(), topic.permission());
        });
    }

    private void finishTopic(Store store, Topic topic) {
        copyResizes(store, topic, ends -> true);
        store.update(
                WriteKind.SYSTEM,
                batch -> Records.topic(
                        batch, topic.id, topic.name, topic.readQueues(), topic.writeQueues(), topic.permission()));
        reportLostMessages(topic);
    }

    private void reportLostMessages(Topic topic) {
        for (int id = 0; id < topic.queueCount(); id++) {
            QueueState queue = topic.queue(id);
            Ranges kept = saved(queue);
            for (long from = kept.skip(queue.min()); from < queue.end(); ) {
                long to = Math.min(queue.end(), kept.next(from));
                problems.add("Lost " + (to - from) + " of the messages of " + queue.name + ": offsets " + from + " to "
                        + (to - 1) + ".");
                from = kept.skip(to);
            }
        }
    }

    private void copyGroup(Batch batch, State state, Group group) {
        // Retention must not wait for the topics that it has given up, so it gives them up again.
        GroupConfig config = group.config();
        SortedMap<String, MessageFilter> ever = new TreeMap<>(config.topics());
        for (Topic topic : old.topics()) {
            if (!group.progress(topic).isEmpty()
                    && group.progress(topic).stream().noneMatch(Progress::isFollowing)) {
                ever.putIfAbsent(topic.name, TagFilter.all());
            }
        }
        Records.group(
                batch, group.id, group.name, config.withSubscription(ever, config.ordering(), config.ephemeral()));
        for (Progress progress : group.progress()) {
            Ranges kept = saved(progress.queue);
            Ranges finished = progress.copyFinished();
            Ranges renumbered = new Ranges();
            for (int range = 0; range < finished.size(); range++) {
                renumbered.add(kept.countBelow(finished.start(range)), kept.countBelow(finished.end(range)));
            }
            QueueState queue = counterpart(state, progress.queue);
            Records.reset(batch, group.id, queue, 0, false);
            Records.ack(batch, group.id, queue, renumbered);
        }
        Records.group(batch, group.id, group.name, config);
    }

    /** Writes the transactions that were prepared by a time. They go among the messages, so that they keep their times. */
    private void copyTransactions(Store store, long time) {
        while (!transactions.isEmpty() && transactions.getFirst().preparedAt <= time) {
            Transactions.Entry entry = transactions.removeFirst();
            List<Long> ids = preparedOf(entry);
            clock.setWallClock(Instant.ofEpochMilli(entry.preparedAt));
            store.update(WriteKind.SYSTEM, batch -> {
                ids.forEach(id -> copyHeld(id, record -> stageHeld(batch, record)));
                Records.prepare(batch, entry.name);
            });
        }
    }

    private List<Long> preparedOf(Transactions.Entry entry) {
        List<Long> ids = entry.ids.stream()
                .filter(id -> old.held.find(id) >= 0 && old.held.state(old.held.find(id)) == HeldState.PREPARED)
                .toList();
        preparedSeen += ids.size();
        return ids;
    }

    /** Gives a writer the held messages that are in no transaction. It comes after the transactions. */
    private void copyOtherHeld(Consumer<LogRecord> writer) {
        HeldTable held = old.held;
        for (long id : held.ids(slot -> held.state(slot) != HeldState.PREPARED)) {
            copyHeld(id, writer);
        }
        if (preparedSeen < held.count(HeldState.PREPARED)) {
            problems.add((held.count(HeldState.PREPARED) - preparedSeen)
                    + " prepared messages were left out, because their transaction was lost.");
        }
    }

    /** Gives a held message's record to a writer, or reports that it is lost. */
    private void copyHeld(long id, Consumer<LogRecord> writer) {
        HeldTable held = old.held;
        int slot = held.find(id);
        boolean found = log.read(
                held.position(slot),
                record -> held.isRecordOf(slot, record) && old.queue(record.topicId(), record.queue()) != null,
                writer);
        if (!found) {
            lostHolds.add(id);
            long origin = held.state(slot).isGroups() ? held.origin(slot) : id;
            problems.add("Lost the " + held.state(slot).name().toLowerCase(Locale.ROOT) + " message "
                    + ApiAccess.id(log.files.storeId(), origin) + ".");
        }
    }

    private void stageHeld(Batch batch, LogRecord record) {
        long offset = record.offset();
        if (record.hold().state().isGroups()) {
            // One whose place in the queue is gone gets an offset before every other, so that no reset takes it for
            // one of them.
            Ranges kept = saved(Objects.requireNonNull(old.queue(record.topicId(), record.queue())));
            offset = kept.skip(offset) > offset ? kept.countBelow(offset) : -1;
        }
        batch.held(
                record.topicId(),
                record.queue(),
                record.hops(),
                offset,
                record.origin(),
                record.hold(),
                record.payload());
    }
}
