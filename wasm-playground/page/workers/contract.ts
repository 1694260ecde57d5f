import init, { names, run } from "../../generated/contract/contract.js";
import address from "../../generated/contract/contract_bg.wasm";
import { loader, serve } from "./serve";

const methods = { names, run };

export type ContractMethods = typeof methods;

serve(methods, loader(init, address));
