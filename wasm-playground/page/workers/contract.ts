import init, { names, run } from "../../generated/contract.js";
import address from "../../generated/contract_bg.wasm";
import { loader, serve } from "./serve";

const methods = { names, run };

export type ContractMethods = typeof methods;

serve(methods, loader(init, address));
