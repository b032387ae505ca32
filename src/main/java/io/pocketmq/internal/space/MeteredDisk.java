package io.pocketmq.internal.space;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.MissingFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** A disk that keeps a running total of its files' lengths, each rounded up to a block. */
public final class MeteredDisk implements Disk {
    public static final int BLOCK_BYTES = 4096;

    private final Disk disk;
    private final Map<String, Long> lengths = new HashMap<>();

    /**
     * The listings made at construction, cached because listing costs a system call for each file. Each serves recovery
     * until its folder changes or recovery ends.
     */
    private final Map<String, List<String>> listings = new ConcurrentHashMap<>();

    private volatile long used;

    public MeteredDisk(Disk disk, List<String> folders) {
        this.disk = disk;
        for (String folder : folders) {
            List<String> listing = List.copyOf(disk.list(folder));
            listings.put(folder, listing);
            for (String file : listing) {
                String name = folder.isEmpty() ? file : folder + "/" + file;
                try {
                    resize(name, disk.length(name));
                } catch (MissingFileException e) {
                    // A live writer has removed it since the listing; whoever needs it will find out.
                    resize(name, 0);
                }
            }
        }
    }

    public static long blocks(long bytes) {
        return (bytes + BLOCK_BYTES - 1) & -BLOCK_BYTES;
    }

    public long usedBytes() {
        return used;
    }

    /** Records a file's length, and returns the one before. */
    private synchronized long resize(String name, long length) {
        Long old = length == 0 ? lengths.remove(name) : lengths.put(name, length);
        long before = old == null ? 0 : old;
        used = used + blocks(length) - blocks(before);
        return before;
    }

    private synchronized void grow(String name, long length) {
        resize(name, Math.max(length, knownLength(name)));
    }

    /** Returns a file's length without asking the disk; 0 if it does not exist. */
    public synchronized long knownLength(String name) {
        return lengths.getOrDefault(name, 0L);
    }

    @Override
    public Optional<Path> directory() {
        return disk.directory();
    }

    @Override
    public String describe(String name) {
        return disk.describe(name);
    }

    @Override
    public List<String> list(String folder) {
        List<String> first = listings.get(folder);
        return first != null ? first : disk.list(folder);
    }

    /** Makes every later listing ask the disk. */
    public void forgetListings() {
        listings.clear();
    }

    private void changing(String name) {
        listings.remove(name.substring(0, Math.max(0, name.indexOf('/'))));
    }

    @Override
    public void createFolder(String folder) {
        disk.createFolder(folder);
    }

    @Override
    public DiskFile create(String name) {
        changing(name);
        DiskFile file = disk.create(name);
        resize(name, 0);
        return new MeteredFile(name, file);
    }

    @Override
    public DiskFile open(String name) {
        return new MeteredFile(name, disk.open(name));
    }

    @Override
    public long length(String name) {
        return disk.length(name);
    }

    @Override
    public void rename(String from, String to) {
        changing(from);
        disk.rename(from, to);
        synchronized (this) {
            resize(to, resize(from, 0));
        }
    }

    @Override
    public void delete(String name) {
        changing(name);
        disk.delete(name);
        resize(name, 0);
    }

    @Override
    public void forceFolder(String folder) {
        disk.forceFolder(folder);
    }

    @Override
    public boolean isCopyOnWrite() {
        return disk.isCopyOnWrite();
    }

    @Override
    public void checkOwnership() {
        disk.checkOwnership();
    }

    @Override
    public long freeBytes() {
        return disk.freeBytes();
    }

    @Override
    public boolean mayHaveBeenCopied() {
        return disk.mayHaveBeenCopied();
    }

    @Override
    public int mappingUnitBytes() {
        return disk.mappingUnitBytes();
    }

    @Override
    public void close() {
        disk.close();
    }

    private final class MeteredFile implements DiskFile {
        private final String name;
        private final DiskFile file;

        /** A lower bound on the file's length, so that a write below it need not take the lock. */
        private volatile long counted;

        MeteredFile(String name, DiskFile file) {
            this.name = name;
            this.file = file;
        }

        private void reach(long end) {
            if (end > counted) {
                grow(name, end);
                counted = knownLength(name);
            }
        }

        @Override
        public long length() {
            return file.length();
        }

        @Override
        public int read(long position, byte[] target, int offset, int length) {
            return file.read(position, target, offset, length);
        }

        @Override
        public void write(long position, byte[] source, int offset, int length) {
            reach(position + length);
            file.write(position, source, offset, length);
        }

        @Override
        public void zero(long position, long length) {
            reach(position + length);
            file.zero(position, length);
        }

        @Override
        public void setLength(long length) {
            file.setLength(length);
            resize(name, length);
            counted = length;
        }

        @Override
        public void force() {
            file.force();
        }

        @Override
        public Mapping map(int length) {
            return file.map(length);
        }

        @Override
        public void close() {
            file.close();
        }
    }
}
