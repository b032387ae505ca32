package io.pocketmq.internal.store;

import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.DirectoryLostException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.log.CommitLog;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Records;
import io.pocketmq.store.Durability;
import java.util.concurrent.TimeUnit;
import org.agrona.CloseHelper;

/** Opens and closes a {@link Store}, in the order that makes a crash at any step harmless. */
public final class StoreLifecycle {
    private static final LazyLogger LOG = new LazyLogger(StoreLifecycle.class);

    /** A lost directory must show within a second. Each look wakes an idle store, so it is not much more often. */
    private static final long WATCH_NANOS = TimeUnit.MILLISECONDS.toNanos(750);

    private StoreLifecycle() {}

    /**
     * Recovers a store. If that fails, everything but the disk itself is released.
     *
     * @param inspecting whether the disk is an overlay that is only looked at
     */
    public static Store open(Disk disk, StoreConfig host, Runner runner, boolean inspecting) {
        Recovery recovery = new Recovery(disk);
        ForcedMark mark = null;
        CommitLog log = null;
        boolean opened = false;
        try {
            RecoveryReport report = recovery.run(host, inspecting);
            StoreConfig config = Settings.effective(host, recovery.state);
            ForcedMark found = new ForcedMark(disk, recovery.mark);
            mark = found;
            recovery.files.space().run(WriteKind.SYSTEM, () -> found.secure(recovery.mark));
            recovery.files.space().run(WriteKind.SYSTEM, () -> found.fix(recovery.log.end, false));
            boolean mapped = config.durability() == Durability.ASYNC;
            log = new CommitLog(recovery.files, recovery.log.kept, recovery.log.end, mapped, config.segmentSize());
            Store store = new Store(recovery, report, log, mark, host, runner);
            if (recovery.isFormat2()) {
                // Only if somebody has put an older mark back is there anything to do.
                store.upgrade();
            }
            if (!inspecting) {
                settleIn(store, host, recovery.rebuilt);
            }
            recovery.files.disk().forgetListings();
            opened = true;
            return store;
        } finally {
            if (!opened) {
                CloseHelper.closeAll(mark, log, recovery.indexes::close, recovery.files.mappings());
            }
        }
    }

    /** Does what a full disk may put off: the store must still open there, to be drained. */
    private static void settleIn(Store store, StoreConfig host, boolean rebuilt) {
        try {
            store.update(WriteKind.SYSTEM, batch -> {
                for (Group group : store.state().groups()) {
                    if (group.config().ephemeral()) {
                        Records.deleteGroup(batch, group);
                    }
                }
                if (!host.useStored()) {
                    Settings.record(batch, host, store.state());
                }
            });
            if (rebuilt) {
                store.maintenance().exclusively(store.maintenance()::finishRebuild);
            }
        } catch (StoreFullException e) {
            LOG.warn(
                    "The store in {} is opened without room to write",
                    store.files().disk().describe(""),
                    e);
        }
        store.maintenance().start();
        store.runner().watch(Step.once("check its directory", store::checkOwnership), WATCH_NANOS);
    }

    /**
     * Forces the log, takes a checkpoint, marks a clean stop and releases every file.
     *
     * @throws OutcomeUnknownException if the last writes could not be forced; the files are still released
     */
    public static void close(Store store) {
        if (!store.markClosed()) {
            abandon(store);
        } else {
            store.maintenance().exclusively(() -> {
                try {
                    flushLast(store);
                    store.checkOwnership();
                    if (store.failure() == null) {
                        markCleanStop(store);
                    }
                } finally {
                    release(store);
                }
            });
        }
    }

    private static void flushLast(Store store) {
        try {
            // After a failure, SYNC has told every sender. In ASYNC this may be the first that anybody hears.
            if (store.failure() == null || !store.isSync()) {
                store.flush();
            }
        } catch (OutcomeUnknownException e) {
            // Removing a temporary directory before closing its store is common, and the loss has been logged.
            if (!(store.failure() instanceof DirectoryLostException)) {
                throw e;
            }
        }
    }

    /** Lets the next open go on with the waits of retries, if the wall clock has stepped. It comes before a close. */
    public static void anchorRetries(Store store) {
        try {
            store.update(WriteKind.SYSTEM, batch -> store.anchorRetries());
        } catch (RuntimeException e) {
            LOG.debug("After a step of the clock, retries may come early when the store is opened again", e);
        }
    }

    private static void markCleanStop(Store store) {
        long end = store.flusher().forced();
        try {
            if (store.maintenance().checkpoints().position() != end) {
                store.maintenance().checkpoints().write(false);
            }
            store.files().space().run(WriteKind.SYSTEM, () -> store.mark().fix(end, true));
        } catch (PocketMQException e) {
            LOG.warn(
                    "Everything is stored, but the next open of {} will have to replay the log",
                    store.files().disk().describe(""),
                    e);
        }
    }

    /** Releases every file without writing, as a killed process would. It can be repeated. */
    public static void abandon(Store store) {
        store.markStopped();
        store.markClosed();
        store.maintenance().exclusively(() -> release(store));
    }

    private static void release(Store store) {
        store.markStopped();
        store.flusher().abandon();
        store.maintenance().stop();
        store.lockedEvenIfClosed(() -> {
            CloseHelper.closeAll(
                    store.mark(),
                    store.log(),
                    store.indexes()::close,
                    store.files().mappings());
            return true;
        });
    }
}
