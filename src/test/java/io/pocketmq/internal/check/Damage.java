package io.pocketmq.internal.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.pocketmq.internal.log.RecordKind;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Finds places in a store's real files, and damages them. */
final class Damage {
    /** A record in a segment file. */
    record Place(Path file, Part part) {
        int start() {
            return part.start();
        }

        int end() {
            return part.end();
        }

        void flipLastByte() {
            flip(file, end() - 1);
        }
    }

    private Damage() {}

    static List<Path> files(Path store, String folder) {
        try (Stream<Path> files = Files.list(store.resolve(folder))) {
            return files.filter(file -> !file.toString().endsWith(".tmp"))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the records of a kind that contain a text, in the order of the log. */
    static List<Place> records(Path store, RecordKind kind, String text) {
        List<Place> places = new ArrayList<>();
        for (Path file : files(store, "log")) {
            byte[] bytes = read(file);
            for (Part part : Part.of(file.getFileName().toString(), bytes)) {
                if (part.is(kind, bytes) && new String(bytes, part.start(), part.length(), ISO_8859_1).contains(text)) {
                    places.add(new Place(file, part));
                }
            }
        }
        return places;
    }

    static Place record(Path store, RecordKind kind, String text) {
        return records(store, kind, text).get(0);
    }

    static void flip(Path file, long position) {
        write(file, position, new byte[] {(byte) (read(file)[(int) position] ^ 0x10)});
    }

    static void write(Path file, long position, byte[] bytes) {
        try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
            open.seek(position);
            open.write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void cut(Path file, long length) throws IOException {
        try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
            open.setLength(length);
        }
    }

    static void deleteAll(Path store, String folder) throws IOException {
        for (Path file : files(store, folder)) {
            Files.delete(file);
        }
    }

    static byte[] read(Path file) {
        try {
            return Files.readAllBytes(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Describes every file's length, content and time of change. */
    static Map<Path, String> fingerprint(Path store) throws IOException {
        Map<Path, String> prints = new TreeMap<>();
        try (Stream<Path> files = Files.walk(store)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                prints.put(
                        file,
                        Files.size(file) + " " + Arrays.hashCode(read(file)) + " " + Files.getLastModifiedTime(file));
            }
        }
        return prints;
    }
}
