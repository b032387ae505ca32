package io.pocketmq.internal.admin;

import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.delivery.GivenUp;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.HeldRows;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SkippedOffsets;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;

/** Lists, redrives and discards the messages that groups hold. */
final class DeadLetters {
    private static final int BATCH_BYTES = 128 << 10;
    private static final int BATCH_MESSAGES = 1024;
    private static final int PAGE_MESSAGES = 2000;
    private static final int PAGE_BYTES = 4 << 20;

    private final Store store;
    private final HeldTable held;
    private final HeldLookup lookup;
    private final ClientDeadLetters ofClients;

    DeadLetters(Store store) {
        this.store = store;
        this.held = store.state().held;
        this.lookup = new HeldLookup(store);
        this.ofClients = new ClientDeadLetters(store);
    }

    private static boolean isDead(HeldRows rows, int slot, Group group) {
        return rows.state(slot) == HeldState.DEAD && rows.groupId(slot) == group.id;
    }

    List<DeadLetter> list(Group group, int max) {
        return read(group, state -> state == HeldState.DEAD, max).stream()
                .<DeadLetter>map(dead -> new GivenUp(dead.message(), dead.attempts(), dead.cause()))
                .toList();
    }

    List<Operator.Failing> failing(Group group, int max) {
        List<Operator.Failing> failing = new ArrayList<>();
        for (Progress progress : group.progress()) {
            Progress.Stall stall = progress.stall();
            if (stall != null) {
                for (StoredMessage head : store.reader()
                        .read(
                                progress.queue,
                                progress.committed(),
                                stall.until(),
                                group.config().filter(progress.queue.topic.name),
                                1,
                                1)
                        .messages()) {
                    failing.add(new Operator.Failing(
                            head,
                            MessageState.RETRYING,
                            stall.attempts(),
                            stall.cause(),
                            store.retryClock().onWallClock(stall.due())));
                }
            }
        }
        failing.addAll(read(group, state -> state != HeldState.PARKED, max));
        return failing.stream().limit(max).toList();
    }

    /**
     * Returns the dead letters that follow a place, up to a bounded size. The place is a hold's id, or for the dead letters of
     * RocketMQ's clients, which come last, the complement of an offset.
     */
    Operator.DeadLetterPage page(Group group, long after) {
        long[] ids = after < 0
                ? new long[0]
                : lookup.ids((rows, slot) -> isDead(rows, slot, group) && rows.id(slot) > after);
        if (ids.length == 0) {
            List<Operator.Failing> letters = ofClients.page(group, after < 0 ? ~after + 1 : 0);
            return new Operator.DeadLetterPage(
                    letters,
                    letters.isEmpty()
                            ? null
                            : ~letters.get(letters.size() - 1).message().offset());
        }
        List<Operator.Failing> letters = new ArrayList<>();
        int next = 0;
        for (long bytes = 0; next < ids.length && next < PAGE_MESSAGES && bytes < PAGE_BYTES; next++) {
            HeldLookup.Held one = lookup.read(ids[next]);
            if (one != null && one.hold().state() == HeldState.DEAD) {
                letters.add(describe(one.message(), one.hold()));
                bytes += one.message().bodyBuffer().remaining();
            }
        }
        store.forceIfSync();
        return new Operator.DeadLetterPage(letters, ids[next - 1]);
    }

    /** Reads a group's oldest holds in some states. */
    private List<Operator.Failing> read(Group group, Predicate<HeldState> wanted, int max) {
        Checks.between("number of messages to list", max, 0, Integer.MAX_VALUE);
        long[] ids = lookup.ids((rows, slot) -> rows.groupId(slot) == group.id && wanted.test(rows.state(slot)));
        List<Operator.Failing> found = new ArrayList<>();
        for (int i = 0; i < ids.length && found.size() < max; i++) {
            HeldLookup.Held one = lookup.read(ids[i]);
            if (one != null && wanted.test(one.hold().state())) {
                found.add(describe(one.message(), one.hold()));
            }
        }
        found.addAll(ofClients.list(group, max - found.size()));
        store.forceIfSync();
        return found;
    }

    private Operator.Failing describe(StoredMessage message, Hold hold) {
        boolean dead = hold.state() == HeldState.DEAD;
        return new Operator.Failing(
                message,
                dead ? MessageState.DEAD : MessageState.RETRYING,
                hold.attempts(),
                hold.cause(),
                dead ? null : store.retryClock().onWallClock(hold.due()));
    }

    boolean release(Group group, MessageId id, boolean redrive) {
        boolean ours = ApiAccess.store(Checks.present("message id", id)) == store.id();
        long origin = ApiAccess.position(id);
        long holdId =
                ours ? lookup.search((rows, slot) -> isDead(rows, slot, group) && rows.origin(slot) == origin) : 0;
        return release(group, redrive, holdId == 0 ? new long[0] : new long[] {holdId}) > 0
                || ofClients.release(group, id, redrive) > 0;
    }

    long releaseAll(Group group, boolean redrive) {
        return release(group, redrive, lookup.ids((rows, slot) -> isDead(rows, slot, group)))
                + ofClients.release(group, null, redrive);
    }

    private record Done(int next, int released) {}

    private long release(Group group, boolean redrive, long[] ids) {
        long released = 0;
        for (int next = 0; next < ids.length; store.giveWay()) {
            int from = next;
            Done done = store.write(
                    redrive ? WriteKind.HOLD : WriteKind.FINISH, batch -> release(batch, group, redrive, ids, from));
            next = done.next();
            released += done.released();
        }
        store.flush();
        return released;
    }

    private Done release(Batch batch, Group group, boolean redrive, long[] ids, int from) {
        int next = from;
        int released = 0;
        Map<QueueState, Ranges> discarded = new LinkedHashMap<>();
        for (; next < ids.length && next - from < BATCH_MESSAGES && batch.length() < BATCH_BYTES; next++) {
            int slot = held.find(ids[next]);
            if (slot >= 0 && isDead(held, slot, group)) {
                released++;
                if (redrive) {
                    LogRecord record = store.held().read(slot);
                    batch.held(record, record.hold().to(HeldState.RETRYING, 0, 0));
                } else {
                    QueueState queue =
                            Objects.requireNonNull(store.state().queue(held.topicId(slot), held.queue(slot)));
                    long offset = held.offset(slot);
                    discarded.computeIfAbsent(queue, absent -> new Ranges()).add(Math.max(0, offset), offset + 1);
                    Records.retire(batch, ids[next]);
                }
            }
        }
        discarded.forEach(
                (queue, offsets) -> SkippedOffsets.update(batch, store.state(), group, queue, offsets, Long.MAX_VALUE));
        store.state().touch();
        return new Done(next, released);
    }
}
