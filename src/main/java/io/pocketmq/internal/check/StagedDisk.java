package io.pocketmq.internal.check;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.log.ForcedMark;
import java.util.List;

/**
 * An empty disk on which a store is being made that must not open until it is whole. The store's mark goes under another
 * name, and an empty file stands in its place, since with no mark at all an early stop would pass for a new store.
 */
final class StagedDisk implements Disk {
    private static final String UNFINISHED = "unfinished";

    private final Disk disk;

    StagedDisk(Disk disk) {
        this.disk = disk;
        disk.create(ForcedMark.FILE).close();
        disk.forceFolder("");
    }

    /** Makes the store one that opens. Everything else must be durable, and the mark closed. */
    void finish() {
        disk.rename(UNFINISHED, ForcedMark.FILE);
        disk.forceFolder("");
    }

    private static String real(String name) {
        return name.equals(ForcedMark.FILE) ? UNFINISHED : name;
    }

    @Override
    public String describe(String name) {
        return disk.describe(real(name));
    }

    @Override
    public List<String> list(String folder) {
        return disk.list(folder).stream()
                .filter(name -> !name.equals(UNFINISHED))
                .toList();
    }

    @Override
    public void createFolder(String folder) {
        disk.createFolder(folder);
    }

    @Override
    public DiskFile create(String name) {
        return disk.create(real(name));
    }

    @Override
    public DiskFile open(String name) {
        return disk.open(real(name));
    }

    @Override
    public long length(String name) {
        return disk.length(real(name));
    }

    @Override
    public void rename(String from, String to) {
        disk.rename(real(from), real(to));
    }

    @Override
    public void delete(String name) {
        disk.delete(real(name));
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
    public int mappingUnitBytes() {
        return disk.mappingUnitBytes();
    }

    @Override
    public void close() {
        disk.close();
    }
}
