/** The unchecked exceptions. Bad arguments and conflicting calls use the JDK's own types. */
@NullMarked
package io.pocketmq.error;

import org.jspecify.annotations.NullMarked;
