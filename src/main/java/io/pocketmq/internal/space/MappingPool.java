package io.pocketmq.internal.space;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.MissingFileException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Maps files on demand, and keeps the number of mappings near a cap by unmapping the oldest that nobody is using. */
public final class MappingPool implements AutoCloseable {
    /**
     * Well under Linux's default limit of 65,530 for a process. A mapping in use is never unmapped, so the cap can be
     * exceeded.
     */
    public static final int MAX_MAPPINGS = 6144;

    /** The part of the cap that is set aside for segment writers, whose mappings are not in this pool. */
    private static final int WRITERS_MAPPINGS = 128;

    private static final int UNMAPPED = -1;

    private final Disk disk;
    private final LinkedHashSet<SharedMapping> mapped = new LinkedHashSet<>();
    private boolean closed;

    public MappingPool(Disk disk) {
        this.disk = disk;
    }

    /** Names the first {@code length} bytes of a file, without mapping them yet. */
    public SharedMapping of(String name, int length) {
        return new SharedMapping(name, length);
    }

    private void makeRoom() {
        for (int tries = mapped.size(); tries > 0 && mapped.size() >= MAX_MAPPINGS - WRITERS_MAPPINGS; tries--) {
            SharedMapping oldest = mapped.iterator().next();
            if (!oldest.unmapIfIdle()) {
                mapped.remove(oldest);
                mapped.add(oldest);
            }
        }
    }

    /** Unmaps everything: now, or when its last user lets go. */
    @Override
    public synchronized void close() {
        closed = true;
        List.copyOf(mapped).forEach(SharedMapping::retire);
    }

    /** A file's mapping under a reference count, which is what makes it safe to unmap. */
    public final class SharedMapping {
        private final String name;
        private final int length;
        private final AtomicInteger users = new AtomicInteger(UNMAPPED);
        private volatile boolean retired;

        /** Written under the pool's lock, and published by the write to {@code users} that follows. */
        private @Nullable Mapping mapping;

        private SharedMapping(String name, int length) {
            this.name = name;
            this.length = length;
        }

        /**
         * Returns the mapping, which is valid until {@link #release()}.
         *
         * @throws MissingFileException if the file was retired
         */
        public Mapping acquire() {
            while (!retired) {
                int count = users.get();
                if (count == UNMAPPED) {
                    map();
                } else if (users.compareAndSet(count, count + 1)) {
                    return Objects.requireNonNull(mapping);
                }
            }
            throw new MissingFileException(disk.describe(name), null);
        }

        public void release() {
            if (users.decrementAndGet() == 0 && retired) {
                retire();
            }
        }

        /** Refuses new users, and unmaps as soon as there are none. */
        public void retire() {
            synchronized (MappingPool.this) {
                retired = true;
                unmapIfIdle();
            }
        }

        /** Unmaps now, unless it is in use. The next user maps it again. */
        public void evict() {
            synchronized (MappingPool.this) {
                unmapIfIdle();
            }
        }

        private void map() {
            synchronized (MappingPool.this) {
                if (closed) {
                    retired = true;
                } else if (!retired && users.get() == UNMAPPED) {
                    makeRoom();
                    try (DiskFile file = disk.open(name)) {
                        if (file.length() < length) {
                            throw new CorruptStoreException(
                                    disk.describe(name), file.length(), "the file was cut short");
                        }
                        mapped.add(this);
                        mapping = file.map(length);
                        users.set(0);
                    } finally {
                        if (mapping == null) {
                            mapped.remove(this);
                        }
                    }
                }
            }
        }

        private boolean unmapIfIdle() {
            if (!users.compareAndSet(0, UNMAPPED)) {
                return false;
            }
            Objects.requireNonNull(mapping).close();
            mapping = null;
            mapped.remove(this);
            return true;
        }
    }
}
