package io.pocketmq.internal.disk;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/**
 * Where a store's socket is: {@code admin/socket}. Java cannot create a socket with given permissions, so it is made
 * inside a folder that only the owner can enter, and nobody else can reach it at any moment.
 */
public final class SocketFile {
    /** An address holds 108 bytes on Linux and 104 on macOS, with the terminator. */
    private static final int ADDRESS_BYTES = 100;

    /** Binds or connects. */
    public interface Use {
        void with(UnixDomainSocketAddress address) throws IOException;
    }

    private final Path folder;
    private final Path path;

    public SocketFile(Path store) {
        folder = store.toAbsolutePath().resolve("admin");
        path = folder.resolve("socket");
    }

    public Path path() {
        return path;
    }

    /** Returns whether there is certainly no socket. */
    public boolean isAbsent() {
        return Files.notExists(path);
    }

    /** Returns whether this user may not look for the socket. */
    public boolean isOutOfReach() {
        return !Files.exists(path) && !isAbsent();
    }

    /** Binds a server. The caller holds the store's lock, so a socket that is already there is a dead host's. */
    public void bind(ServerSocketChannel server) throws IOException {
        if (!folder.getFileSystem().supportedFileAttributeViews().contains("posix")) {
            throw new IOException("this file system has no POSIX permissions to keep other users out");
        }
        Set<PosixFilePermission> ownerOnly = PosixFilePermissions.fromString("rwx------");
        if (Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
            Files.setPosixFilePermissions(folder, ownerOnly);
            Files.deleteIfExists(path);
        } else if (Files.exists(folder, LinkOption.NOFOLLOW_LINKS)) {
            throw new IOException(folder + " is in the way, and is not a folder");
        } else {
            Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(ownerOnly));
        }
        if (!Files.getPosixFilePermissions(folder).equals(ownerOnly)) {
            throw new IOException("this file system ignores the permissions that keep other users out");
        }
        address(server::bind);
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-------"));
    }

    /** Lends out the address. A path that is too long for one is reached through a short-lived private link. */
    public void address(Use use) throws IOException {
        if (fits(path)) {
            use.with(UnixDomainSocketAddress.of(path));
            return;
        }
        Path shortcut = Files.createTempDirectory("pmq");
        if (!fits(shortcut.resolve("a/socket"))) {
            Files.delete(shortcut);
            shortcut = Files.createTempDirectory(Path.of("/tmp"), "pmq");
        }
        Path link = shortcut.resolve("a");
        try {
            use.with(UnixDomainSocketAddress.of(
                    Files.createSymbolicLink(link, folder).resolve("socket")));
        } finally {
            Files.deleteIfExists(link);
            Files.delete(shortcut);
        }
    }

    public void delete() throws IOException {
        Files.deleteIfExists(path);
    }

    private static boolean fits(Path path) {
        return path.toString().getBytes(StandardCharsets.UTF_8).length <= ADDRESS_BYTES;
    }
}
