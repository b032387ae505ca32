package io.pocketmq.internal.disk;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Files on the heap, in which zeros and holes take no memory. Closing keeps the content, so that a store can be opened
 * on it again. It has no lock: the caller runs one engine on it at a time.
 */
public final class MemoryDisk implements Disk {
    private final Map<String, Map<String, MemoryContent>> folders = new HashMap<>();

    /** Each folder's entries as last forced; null on a disk without power cuts. */
    private final @Nullable Map<String, Map<String, MemoryContent>> forcedFolders;

    /** Makes an empty disk on which a force does nothing. */
    public MemoryDisk() {
        this(null);
    }

    private MemoryDisk(@Nullable Map<String, Map<String, MemoryContent>> forcedFolders) {
        this.forcedFolders = forcedFolders;
        createFolder("");
    }

    /** Makes an empty disk that keeps a second copy of what was forced, for {@link #powerCut()}. */
    public static MemoryDisk withPowerCuts() {
        return new MemoryDisk(new HashMap<>());
    }

    /**
     * Returns a new disk, also with power cuts, that has only the bytes, lengths and folder entries forced so far. This
     * disk is unchanged, and nothing done to it later reaches the new one.
     *
     * @throws IllegalStateException if this disk was not made {@link #withPowerCuts()}
     */
    public synchronized MemoryDisk powerCut() {
        if (forcedFolders == null) {
            throw new IllegalStateException("This disk does not track forces; make it with withPowerCuts()");
        }
        MemoryDisk survivor = withPowerCuts();
        forcedFolders.forEach((folder, files) -> {
            survivor.createFolder(folder);
            files.forEach((file, content) -> survivor.entries(folder).put(file, content.afterPowerCut(survivor)));
            survivor.forceFolder(folder);
        });
        return survivor;
    }

    @Override
    public String describe(String name) {
        return "memory:/".concat(name);
    }

    @Override
    public synchronized List<String> list(String folder) {
        return new ArrayList<>(folders.getOrDefault(folder, Map.of()).keySet());
    }

    @Override
    public synchronized void createFolder(String folder) {
        if (!folders.containsKey(folder)) {
            folders.put(folder, new TreeMap<>());
            forceFolder(folder);
        }
    }

    @Override
    public synchronized DiskFile create(String name) {
        MemoryContent content = new MemoryContent(forcedFolders == null ? null : this);
        entries(Names.folder(name)).put(Names.file(name), content);
        return new MemoryFile(describe(name), content);
    }

    @Override
    public synchronized DiskFile open(String name) {
        return new MemoryFile(describe(name), content(name));
    }

    @Override
    public synchronized long length(String name) {
        return content(name).length();
    }

    @Override
    public synchronized void rename(String from, String to) {
        MemoryContent content = content(from);
        Map<String, MemoryContent> destination = entries(Names.folder(to));
        delete(from);
        destination.put(Names.file(to), content);
    }

    @Override
    public synchronized void delete(String name) {
        Map<String, MemoryContent> entries = folders.get(Names.folder(name));
        if (entries != null) {
            entries.remove(Names.file(name));
        }
    }

    @Override
    public synchronized void forceFolder(String folder) {
        Map<String, MemoryContent> entries = entries(folder);
        if (forcedFolders != null) {
            forcedFolders.put(folder, new HashMap<>(entries));
        }
    }

    @Override
    public void close() {
        // The content stays, for the next engine.
    }

    private Map<String, MemoryContent> entries(String folder) {
        Map<String, MemoryContent> entries = folders.get(folder);
        if (entries == null) {
            throw new MissingFileException(describe(folder), null);
        }
        return entries;
    }

    private MemoryContent content(String name) {
        MemoryContent content =
                folders.getOrDefault(Names.folder(name), Map.of()).get(Names.file(name));
        if (content == null) {
            throw new MissingFileException(describe(name), null);
        }
        return content;
    }
}
