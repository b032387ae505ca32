package io.pocketmq.simulation;

import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * One process's view of a {@link Drive}. Once the process is dead, every call but {@code close} throws {@link Crash}.
 * It reports to the drive what would crash a real JVM or leak: a mapped write into unallocated space, use after close or
 * unmap, and handles or mappings that are open when the disk is closed.
 */
final class SimulatedDisk implements Disk {
    private final Drive drive;
    private final boolean writable;
    private final Set<Use> uses = new LinkedHashSet<>();
    private volatile boolean dead;
    private boolean closed;

    SimulatedDisk(Drive drive, boolean writable) {
        this.drive = drive;
        this.writable = writable;
    }

    boolean isDead() {
        return dead;
    }

    void die() {
        dead = true;
        List.copyOf(uses).forEach(Use::close);
    }

    @Override
    public String describe(String name) {
        return "simulated:/" + name;
    }

    @Override
    public boolean isCopyOnWrite() {
        return drive.isCopyOnWrite();
    }

    /** A copy-on-write volume has room to spare until it is limited, which happens at a stroke. */
    @Override
    public long freeBytes() {
        return drive.isCopyOnWrite() && drive.freeBytes() == Long.MAX_VALUE ? 1L << 40 : Long.MAX_VALUE;
    }

    @Override
    public boolean mayHaveBeenCopied() {
        return drive.wasCopied();
    }

    @Override
    public List<String> list(String folder) {
        synchronized (drive) {
            checkAlive();
            return drive.names(folder).stream()
                    .map(name -> name.substring(name.indexOf('/') + 1))
                    .toList();
        }
    }

    @Override
    public void createFolder(String folder) {
        step(Kind.CREATE_FOLDER, folder, () -> drive.folders.putIfAbsent(folder, new SimulatedFolder()));
    }

    @Override
    public DiskFile create(String name) {
        DriveOperation step = announce(Kind.CREATE, name);
        synchronized (drive) {
            raise(begin(step), step);
            SimulatedFolder folder = drive.folderOf(name);
            if (folder == null) {
                throw new MissingFileException(describe(name), null);
            }
            SimulatedFile replaced = folder.entries().get(name);
            SimulatedFile file = new SimulatedFile(name, drive.pageBytes);
            folder.change(null, name, file);
            drive.files.add(file);
            drive.release(replaced);
            return new Handle(file);
        }
    }

    @Override
    public DiskFile open(String name) {
        DriveOperation step = announce(Kind.OPEN, name);
        synchronized (drive) {
            raise(begin(step), step);
            return new Handle(existing(name));
        }
    }

    @Override
    public long length(String name) {
        synchronized (drive) {
            checkAlive();
            return existing(name).length();
        }
    }

    @Override
    public void rename(String from, String to) {
        step(Kind.RENAME, from, () -> {
            SimulatedFile file = existing(from);
            SimulatedFile replaced = find(to);
            if (drive.folderOf(from) != drive.folderOf(to)) {
                throw drive.misused("A rename left its folder: " + from + " to " + to);
            }
            drive.folderOf(from).change(from, to, file);
            drive.release(replaced);
        });
    }

    @Override
    public void delete(String name) {
        step(Kind.DELETE, name, () -> {
            SimulatedFile file = find(name);
            if (file != null) {
                drive.folderOf(name).change(name, null, file);
                drive.release(file);
            }
        });
    }

    @Override
    public void forceFolder(String folder) {
        step(Kind.FORCE_FOLDER, folder, () -> {
            if (!drive.folders.containsKey(folder)) {
                throw new MissingFileException(describe(folder), null);
            }
            drive.folders.get(folder).force();
        });
    }

    @Override
    public void close() {
        synchronized (drive) {
            if (!closed && !uses.isEmpty()) {
                drive.noteMisuse("Left open at close: " + uses);
            }
            closed = true;
        }
    }

    private SimulatedFile find(String name) {
        SimulatedFolder folder = drive.folderOf(name);
        return folder == null ? null : folder.entries().get(name);
    }

    private SimulatedFile existing(String name) {
        SimulatedFile file = find(name);
        if (file == null) {
            throw new MissingFileException(describe(name), null);
        }
        return file;
    }

    private void checkAlive() {
        if (dead) {
            throw new Crash("earlier");
        }
        if (closed) {
            throw drive.misused("The disk was used after it was closed");
        }
    }

    /** Takes a step that a fault prevents altogether. */
    private void step(Kind kind, String name, Runnable effect) {
        DriveOperation step = announce(kind, name);
        synchronized (drive) {
            raise(begin(step), step);
            effect.run();
        }
    }

    private DriveOperation announce(Kind kind, String name) {
        DriveOperation step = new DriveOperation(kind, name);
        if (!dead) {
            drive.announce(step);
        }
        return step;
    }

    private Fault begin(DriveOperation step) {
        checkAlive();
        if (!writable && step.kind() != Kind.OPEN && step.kind() != Kind.MAP) {
            throw drive.misused("A reader tried to " + step);
        }
        return drive.faultAt(step);
    }

    private void raise(Fault fault, DriveOperation step) {
        if (fault == Fault.CRASH) {
            die();
            throw new Crash("at " + step);
        }
        if (fault != null) {
            drive.countFailure(fault, step);
            throw fault == Fault.NO_SPACE
                    ? new StoreFullException("No space is left for " + step)
                    : new StorageException("The simulated disk failed to " + step);
        }
    }

    /** A handle or a mapping. */
    private abstract class Use implements AutoCloseable {
        final SimulatedFile file;
        private boolean open = true;

        Use(SimulatedFile file) {
            this.file = file;
            file.users++;
            uses.add(this);
        }

        final void checkOpen() {
            checkAlive();
            if (!open) {
                throw drive.misused("The " + this + " was used after it was closed");
            }
        }

        /** Writes the bytes, or zeros if the source is null. A fault or a full disk lets only some of them through. */
        final void store(Kind kind, long position, byte[] source, int offset, long count) {
            DriveOperation step = announce(kind, file.name);
            synchronized (drive) {
                checkOpen();
                Fault fault = begin(step);
                long free = kind == Kind.PUT ? 0 : drive.freeBytes();
                long fits = file.writable(position, count, free, drive.isCopyOnWrite());
                if (kind == Kind.PUT && (fits < count || position + count > file.length())) {
                    throw drive.misused(
                            "A mapped write to " + file.name + " at " + position + " has no space under it");
                }
                file.write(position, source, offset, fault == null ? fits : drive.random.nextLong(fits + 1));
                raise(fault == null && fits < count ? Fault.NO_SPACE : fault, step);
            }
        }

        final void persist(Runnable force) {
            DriveOperation step = announce(Kind.FORCE, file.name);
            synchronized (drive) {
                checkOpen();
                Fault fault = begin(step);
                if (fault == null) {
                    force.run();
                } else if (fault != Fault.CRASH) {
                    file.failForce(drive.random);
                }
                raise(fault, step);
            }
        }

        @Override
        public final void close() {
            synchronized (drive) {
                if (open) {
                    open = false;
                    uses.remove(this);
                    file.users--;
                    drive.release(file);
                }
            }
        }

        @Override
        public final String toString() {
            return (this instanceof Handle ? "handle of " : "mapping of ") + file.name;
        }
    }

    private final class Handle extends Use implements DiskFile {
        Handle(SimulatedFile file) {
            super(file);
        }

        @Override
        public long length() {
            synchronized (drive) {
                checkOpen();
                return file.length();
            }
        }

        @Override
        public int read(long position, byte[] target, int offset, int length) {
            synchronized (drive) {
                checkOpen();
                return file.read(position, target, offset, length);
            }
        }

        @Override
        public void write(long position, byte[] source, int offset, int length) {
            store(Kind.WRITE, position, source, offset, length);
        }

        @Override
        public void zero(long position, long length) {
            store(Kind.ZERO, position, null, 0, length);
        }

        @Override
        public void setLength(long length) {
            step(Kind.SET_LENGTH, file.name, () -> {
                checkOpen();
                file.setLength(length);
            });
        }

        @Override
        public void force() {
            persist(file::force);
        }

        @Override
        public Mapping map(int length) {
            DriveOperation step = announce(Kind.MAP, file.name);
            synchronized (drive) {
                checkOpen();
                raise(begin(step), step);
                if (length > file.length()) {
                    throw drive.misused(file.name + " has " + file.length() + " bytes, and was mapped to " + length);
                }
                return new View(file, length);
            }
        }
    }

    private final class View extends Use implements Mapping {
        private final int mappedBytes;

        View(SimulatedFile file, int mappedBytes) {
            super(file);
            this.mappedBytes = mappedBytes;
        }

        @Override
        public void get(int position, byte[] target, int offset, int length) {
            Objects.checkFromIndexSize(position, length, mappedBytes);
            synchronized (drive) {
                checkOpen();
                if (file.read(position, target, offset, length) < length) {
                    throw drive.misused("A mapped read of " + file.name + " at " + position + " is past its end");
                }
            }
        }

        @Override
        public void put(int position, byte[] source, int offset, int length) {
            Objects.checkFromIndexSize(position, length, mappedBytes);
            store(Kind.PUT, position, source, offset, length);
        }

        @Override
        public boolean tryPut(int position, byte[] source, int offset, int length) {
            Objects.checkFromIndexSize(position, length, mappedBytes);
            synchronized (drive) {
                checkOpen();
                long fits = file.writable(position, length, drive.freeBytes(), drive.isCopyOnWrite());
                file.write(position, source, offset, fits);
                return fits == length;
            }
        }

        @Override
        public void putInt(int position, int value) {
            put(position, buffer(Integer.BYTES).putInt(value).array(), 0, Integer.BYTES);
        }

        @Override
        public void putLong(int position, long value) {
            put(position, buffer(Long.BYTES).putLong(value).array(), 0, Long.BYTES);
        }

        @Override
        public void force(int position, int length) {
            Objects.checkFromIndexSize(position, length, mappedBytes);
            persist(() -> file.force(position, length));
        }

        private static ByteBuffer buffer(int bytes) {
            return ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
        }
    }
}
