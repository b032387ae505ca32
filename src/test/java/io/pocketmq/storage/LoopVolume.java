package io.pocketmq.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;

/** A new file system in an image file, mounted through a loop device. It belongs in a private mount namespace. */
final class LoopVolume implements AutoCloseable {
    /** The least that mkfs.xfs accepts. */
    private static final String SIZE = "300M";

    /** Enough for a store to find room to spare, and so to write through its mapping. */
    private static final String BTRFS_SIZE = "500M";

    private final Path image;
    private final Path snapshot;
    private final Path root;
    private boolean mounted;

    private LoopVolume(Path folder) throws IOException {
        image = folder.resolve("image");
        snapshot = folder.resolve("snapshot");
        root = Files.createDirectories(folder.resolve("volume"));
    }

    static LoopVolume create(String type, Path folder) throws IOException {
        LoopVolume volume = new LoopVolume(folder);
        Files.createFile(volume.image);
        try {
            run("truncate", "-s", type.equals("btrfs") ? BTRFS_SIZE : SIZE, volume.image);
            if (type.equals("ext4")) {
                run("mkfs.ext4", "-q", "-b", 4096, "-m", 0, "-E", "lazy_itable_init=0", volume.image);
            } else {
                run("mkfs." + type, "-q", volume.image);
            }
            volume.mount();
        } finally {
            if (!volume.mounted) {
                volume.close();
            }
        }
        return volume;
    }

    Path root() {
        return root;
    }

    /** Copies what the device holds, without what is only in the page cache above it. */
    void takeSnapshot() throws IOException {
        Path device = Path.of(run("findmnt", "-no", "SOURCE", root).strip()).getFileName();
        Path statistics = Path.of("/sys/block").resolve(device).resolve("stat");
        // The kernel writes by itself too, and a copy that it overtakes shows a state that the device was never in.
        for (int attempt = 0; attempt < 100; attempt++) {
            List<String> before = writes(statistics);
            run("cp", "--sparse=always", image, snapshot);
            if (before.get(0).equals("0") && before.equals(writes(statistics))) {
                return;
            }
        }
        throw new IOException(device + " was written to during every copy of its image");
    }

    /** Returns the requests in flight, and the writes and discards so far. */
    private static List<String> writes(Path statistics) throws IOException {
        String[] fields = Files.readString(statistics).strip().split("\\s+", -1);
        return List.of(fields[8], fields[4], fields[11]);
    }

    /** Mounts the snapshot in place of the image, as a machine does when the power is back. */
    void bootFromSnapshot() throws IOException {
        unmount();
        Files.move(snapshot, image, StandardCopyOption.REPLACE_EXISTING);
        mount();
    }

    private void mount() throws IOException {
        run("mount", "-o", "loop", image, root);
        mounted = true;
    }

    private void unmount() throws IOException {
        if (mounted) {
            run("umount", root);
            mounted = false;
        }
    }

    @Override
    public void close() throws IOException {
        unmount();
        Files.deleteIfExists(image);
        Files.deleteIfExists(snapshot);
    }

    /** Runs a command that must succeed, and returns its output. */
    static String run(Object... command) throws IOException {
        List<String> words = Arrays.stream(command).map(String::valueOf).toList();
        Process process = new ProcessBuilder(words).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(String.join(" ", words) + " failed: " + output.strip());
        }
        return output;
    }
}
