/** The Unix domain socket through which the command line operates a running store: its server, client and format. */
@NullMarked
package io.pocketmq.internal.remote;

import org.jspecify.annotations.NullMarked;
